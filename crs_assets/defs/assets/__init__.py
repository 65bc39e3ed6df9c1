"""What each asset is made from, by stage."""
