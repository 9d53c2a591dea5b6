"""What goes with a published document and needs no database: its original file, and its withdrawal."""
