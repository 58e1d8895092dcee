"""Score a model against 3D truth: the one implementation behind `posewire evaluate` and `POST /evaluate`."""
