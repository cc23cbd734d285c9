#version 450
/* Copies a matrix of halves, and pads each row with zeros to whole chunks of 8. */
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(local_size_x = GROUP_X) in;
layout(binding = 0) restrict readonly buffer Source { float16_t source[]; };
layout(binding = 1) restrict writeonly buffer Padded { uvec4 padded[]; };
layout(push_constant) uniform Shape { uint rows, columns; };

float16_t element(uint row, uint column)
{
    return column < columns ? source[row * columns + column] : float16_t(0);
}

void main()
{
    const uint pitch = (columns + 7) / 8;
    const uint chunk =
        gl_GlobalInvocationID.y * gl_NumWorkGroups.x * GROUP_X + gl_GlobalInvocationID.x;
    const uint row = chunk / pitch;
    if (row >= rows)
        return;
    uvec4 pairs;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint column = chunk % pitch * 8 + 2 * i;
        pairs[i] = packFloat2x16(f16vec2(element(row, column), element(row, column + 1)));
    }
    padded[chunk] = pairs;
}
