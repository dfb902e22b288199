"""What names and expressions stand for, across the files of both projects."""
