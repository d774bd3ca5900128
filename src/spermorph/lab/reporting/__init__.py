"""One typed `Report`, and its views: the page, the FHIR bundle, cells.csv and the lines for a terminal."""
