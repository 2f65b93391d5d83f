name: napari-chromacell
display_name: ChromaCell
