"""Times cnn_cifar and other engines on torchvision's networks, at 224x224."""
