"""Partition directories, and the detection of transactional tables."""
