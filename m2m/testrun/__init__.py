"""Running the tests on each lane, and judging what they say."""
