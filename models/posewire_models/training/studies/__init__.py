"""The experiments of the two papers that Posewire builds on, repeated on any folder of motion capture."""
