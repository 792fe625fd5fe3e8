"""The profile model beside other methods."""
