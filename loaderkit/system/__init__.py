"""What Linux and the loaded libraries say of this process. Keeps to Python 3.7."""
