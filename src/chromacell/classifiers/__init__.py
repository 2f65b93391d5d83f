"""The methods that classify pixels: a folder each, behind the protocol of `protocol`."""
