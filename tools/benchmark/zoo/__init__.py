"""The networks, as PyTorch modules. A builder takes the Exported that it is to make."""
