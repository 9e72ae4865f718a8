"""Everything that `ortho train` fits. Only this package and the baseline import PyTorch."""
