"""Judging a result: JSONPath, assertions, goldens, forbid and allow."""
