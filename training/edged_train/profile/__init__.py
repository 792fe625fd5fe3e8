"""The radiometer's two models: from soundings, through simulated instruments, to ONNX."""
