"""Reading a user's file as a table. `tables` is the way in, and `formats` picks the reader."""
