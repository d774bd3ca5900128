"""Everything that needs PyTorch: networks, augmentation, the loop, jobs and export."""
