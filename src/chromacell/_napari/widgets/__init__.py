"""The dock widgets. Each shows the state, and none knows another."""
