"""The earlier name of region tracking."""

from posewire_models.detector.region_tracking import RegionTracker as Follower

__all__ = ["Follower"]
