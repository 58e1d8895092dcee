"""One reader a format. Each turns a file into parts: 2D, 3D, cameras or notes."""
