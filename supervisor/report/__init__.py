"""What people read: STATUS.md, workbench.md, progress.html and the terminal."""
