"""What is on disk: run folders and exports, their format versions, and how they are written safely."""
