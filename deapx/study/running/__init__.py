"""Doing the fits that a study lacks, here or on a cluster."""
