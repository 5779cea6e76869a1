"""One module for each name in `HarnessName`, and nothing else. Each fits the protocol in ../base.py."""
