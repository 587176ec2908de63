"""The page of rselm label: its server, the labels that it saves, and the map that follows them."""
