"""What passes, programs and the evaluator all need."""
