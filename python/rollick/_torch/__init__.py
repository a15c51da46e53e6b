"""Networks from and to PyTorch. Only this package imports torch."""
