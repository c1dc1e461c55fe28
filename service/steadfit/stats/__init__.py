"""The statistics: arrays in, frozen dataclasses out. NaN stands for "undefined"."""
