"""polyop.Model, and whole networks judged by ONNX Runtime."""
