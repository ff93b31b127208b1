"""llama-quantize's file types and tensor types."""

# The reference spends seconds on its tables for these, however small the model.
SLOW_TO_START = ["IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M", "IQ3_XXS"]
NEED_IMATRIX = [*SLOW_TO_START, "IQ3_XS", "Q2_K_S"]
MIXES = [
    *["COPY", "F32", "F16", "BF16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0", "Q1_0", "MXFP4_MOE"],
    *["Q6_K", "Q5_K_M", "Q5_K_S", "Q4_K_M", "Q4_K_S", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"],
    *["TQ2_0", "TQ1_0", "IQ4_NL", "IQ4_XS", "IQ3_M", "IQ3_S", *NEED_IMATRIX],
]

QUICK_TYPES = [
    *[
        "F32",
        "F16",
        "BF16",
        "Q8_0",
        "Q5_1",
        "Q5_0",
        "Q4_1",
        "Q4_0",
        "Q1_0",
        "MXFP4",
        "NVFP4",
        "TQ2_0",
        "TQ1_0",
    ],
    *["Q6_K", "Q5_K", "Q4_K", "Q3_K", "Q2_K", "IQ4_NL", "IQ4_XS", "IQ3_S", "IQ3_XXS"],
]
TYPES = [*QUICK_TYPES, "IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_M", "IQ1_S"]
