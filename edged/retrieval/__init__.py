"""Steps to checked steps and profiles, which several products are made from."""
