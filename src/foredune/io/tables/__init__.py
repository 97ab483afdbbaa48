"""Delimited text and workbooks: headers, columns, units and dates."""
