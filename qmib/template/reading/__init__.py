"""From a file to a DataFrame. ``table.read_table`` takes the three steps in turn.

``formats`` gets the cells out of the file, ``layout`` finds the table among them, and
``cells`` turns each into a number or text.
"""
