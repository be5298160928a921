"""An outside optimizer, judged on its own lit tests."""
