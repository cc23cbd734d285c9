/* The matrices of a subgroup. In a file of their own, so that tests can stand in for them. */
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define SUBGROUP gl_SubgroupID
#define LANE gl_SubgroupInvocationID

#define MatrixA coopmat<float16_t, gl_ScopeSubgroup, MAT_M, MAT_K, gl_MatrixUseA>
#define MatrixB coopmat<float16_t, gl_ScopeSubgroup, MAT_K, MAT_N, gl_MatrixUseB>
#define MatrixC coopmat<float, gl_ScopeSubgroup, MAT_M, MAT_N, gl_MatrixUseAccumulator>
#define ZERO_MATRIX MatrixC(0.0)
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
