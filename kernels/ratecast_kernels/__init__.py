"""The gated causal long convolution: reference, matmul FFT and Triton."""
