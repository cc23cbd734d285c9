/* The cooperative matrices of a subgroup, MAT_M x MAT_N x MAT_K. They are spelt in SPIR-V's numbers,
 * since Debian 12's glslang doesn't know them by name; link_matrices.c finishes their types.
 * Offsets and pitches count the elements of the array. Tests can stand in for this file. */
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#pragma use_vulkan_memory_model

#define SUBGROUP gl_SubgroupID
#define LANE gl_SubgroupInvocationID

#if defined(IS_i8)
#define NEEDS extensions = ["SPV_KHR_cooperative_matrix"], capabilities = [6022, 39]
#define FACTOR_TYPE 5
#define SUM_TYPE 2
#define SUM int
#define SIGNED_OPERANDS 15
#else
#if defined(IS_bf16)
#define NEEDS extensions = ["SPV_KHR_cooperative_matrix", "SPV_KHR_bfloat16"], \
              capabilities = [6022, 5116, 5118]
#define FACTOR_TYPE 4
#else
#define NEEDS extensions = ["SPV_KHR_cooperative_matrix"], capabilities = [6022, 9]
#define FACTOR_TYPE 3
#endif
#define SUM_TYPE 1
#define SUM float
#define SIGNED_OPERANDS 0
#endif

#define SUBGROUP_SCOPE 3
#define MatrixA spirv_type(NEEDS, id = 4456, FACTOR_TYPE, SUBGROUP_SCOPE, MAT_M, MAT_K, 0)
#define MatrixB spirv_type(NEEDS, id = 4456, FACTOR_TYPE, SUBGROUP_SCOPE, MAT_K, MAT_N, 1)
#define MatrixC spirv_type(NEEDS, id = 4456, SUM_TYPE, SUBGROUP_SCOPE, MAT_M, MAT_N, 2)

#define IN_SHARED int order, uint pitch, spirv_literal int access, uint scope
spirv_instruction(id = 4457) MatrixA op_load_a(spirv_by_reference uvec4 first, IN_SHARED);
spirv_instruction(id = 4457) MatrixB op_load_b(spirv_by_reference uvec4 first, IN_SHARED);
spirv_instruction(id = 4458) void op_share(spirv_by_reference uvec4 first, MatrixC sum, IN_SHARED);
spirv_instruction(id = 4459)
MatrixC op_multiply_add(MatrixA left, MatrixB right, MatrixC sum, spirv_literal int signs);
spirv_instruction(id = 80) MatrixC op_fill(SUM value);

#define ROW_MAJOR 0
#define COLUMN_MAJOR 1
/* What the memory model asks of shared memory that other threads of the group use. */
#define VISIBLE_IN_GROUP 0x30, 2u
#define AVAILABLE_TO_GROUP 0x28, 2u

#define FILLED(value) op_fill(SUM(value))
#define MULTIPLY_ADD(left, right, sum) op_multiply_add(left, right, sum, SIGNED_OPERANDS)
/* These are for a shared array of uvec4. */
#define LOAD_A(array, first, pitch) op_load_a(array[first], ROW_MAJOR, pitch, VISIBLE_IN_GROUP)
#define LOAD_B(array, first, pitch, order) op_load_b(array[first], order, pitch, VISIBLE_IN_GROUP)
#define SHARE(sum, array, first, pitch) \
    op_share(array[first], sum, ROW_MAJOR, pitch, AVAILABLE_TO_GROUP)
