"""The file that `setup --access-point` writes, and how `check` tells whether it works."""
