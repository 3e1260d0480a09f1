"""What is stored: descriptions of parts, their files, and the migrations of earlier formats."""
