"""Files and frames in, one validated table out."""
