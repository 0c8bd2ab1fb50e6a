"""Tests of a curve against measurements."""
