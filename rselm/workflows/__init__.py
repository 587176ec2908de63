"""One module for each public function, and the steps that they share."""
