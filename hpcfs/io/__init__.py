"""Sources in; dataset and result files in and out. The only package that imports h5py."""
