"""What a study is to run: its entries, cells, seeds and fingerprints."""
