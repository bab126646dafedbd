"""The reader's own table, from its file to a report. It goes one way through:

1. ``reading`` reads it.
2. ``preparing`` recognises each column, chooses the rows and codes the predictors.
3. ``analysing`` fits and checks.
4. ``reporting`` puts the results into words.
5. ``handout`` writes them to a file that can be handed in.

``settings`` and ``notebook`` take all the steps, and ``advice`` words any question.
"""
