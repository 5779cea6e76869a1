"""What `relay round` does inside a builder's session, and the files through which it talks to the supervisor."""
