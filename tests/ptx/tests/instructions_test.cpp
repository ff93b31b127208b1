#include "tests/ptx/tests/fixture.hpp"

#include <fmt/core.h>

// Each expected value is worked out from the instruction's definition in the PTX ISA.
namespace bitlathe::ptx {
namespace {

class Instructions : public StandIn {
protected:
    /// The code leaves its result in whichever of %rd0, %r0, %h0 and %p0 it names, in that order.
    struct Case {
        std::string_view code;
        uint64_t expected;
    };

    static std::string_view store_for(std::string_view code) {
        const auto names = [&](std::string_view name) { return code.find(name) != std::string_view::npos; };
        if (names("%rd0")) {
            return "st.b64 [%out], %rd0;";
        }
        if (names("%r0")) {
            return "st.b32 [%out], %r0;";
        }
        return names("%h0") ? "st.b16 [%out], %h0;" : "@%p0 st.b32 [%out], 1;";
    }

    static void check(std::initializer_list<Case> cases) {
        for (const auto& [code, expected] : cases) {
            const Outcome outcome = run(fmt::format("{}; {}", code, store_for(code)), 1);
            ASSERT_EQ(outcome.result, CUDA_SUCCESS) << code;
            const uint64_t found = uint64_t{outcome.words[1]} << 32 | outcome.words[0];
            EXPECT_EQ(found, expected) << fmt::format("{} gives {:#x}", code, found);
        }
    }
};

TEST_F(Instructions, IntegerArithmetic) {
    check({{"add.s32 %r0, 2147483647, 1", 0x80000000},
           {"add.sat.s32 %r0, 2147483647, 1", 0x7FFFFFFF},
           {"sub.sat.s32 %r0, -2147483647, 5", 0x80000000},
           {"sub.u16 %h0, 1, 2", 0xFFFF},
           {"add.s64 %rd0, 4294967295, 1", 0x100000000},
           {"mul.lo.s32 %r0, -3, 7", 0xFFFFFFEB},
           {"mul.hi.s32 %r0, -1, 2", 0xFFFFFFFF},
           {"mul.hi.u32 %r0, 0xFFFFFFFF, 2", 1},
           {"mul.hi.s16 %h0, -32768, 4", 0xFFFE},
           {"mul.hi.u64 %rd0, 0x8000000000000000, 6", 3},
           {"mul.hi.s64 %rd0, 0x8000000000000000, 6", 0xFFFFFFFFFFFFFFFD},
           {"mul.wide.s16 %r0, -2, 300", 0xFFFFFDA8},
           {"mul.wide.u32 %rd0, 0xFFFFFFFF, 0xFFFFFFFF", 0xFFFFFFFE00000001},
           {"mad.lo.s32 %r0, 6, 7, -2", 40},
           {"mad.hi.u32 %r0, 0x80000000, 4, 5", 7},
           {"mad.wide.s32 %rd0, -1, 2, 0x100000000", 0xFFFFFFFE},
           {"div.s32 %r0, -7, 2", 0xFFFFFFFD},
           {"div.s32 %r0, -2147483648, -1", 0x80000000},
           {"div.u16 %h0, 65535, 256", 255},
           {"div.u64 %rd0, 0xFFFFFFFFFFFFFFFF, 0x100000000", 0xFFFFFFFF},
           {"rem.s32 %r0, -7, 2", 0xFFFFFFFF},
           {"rem.s16 %h0, 7, -4", 3},
           {"rem.u64 %rd0, 0x100000005, 16", 5},
           {"abs.s16 %h0, -5", 5},
           {"neg.s64 %rd0, 1", 0xFFFFFFFFFFFFFFFF},
           {"min.s32 %r0, -1, 1", 0xFFFFFFFF},
           {"min.u32 %r0, -1, 1", 1},
           {"add.u16 %h1, 65535, 2; max.u16 %h0, %h1, 5", 5},
           {"dp4a.u32.u32 %r0, 0x01020304, 0xFF010101, 10", 274},
           {"dp4a.u32.s32 %r0, 0x01020304, 0xFF010101, 10", 18}});
}

TEST_F(Instructions, Bits) {
    check({{"and.b32 %r0, 12, 10", 8},
           {"or.b16 %h0, 12, 10", 14},
           {"xor.b64 %rd0, 12, 10", 6},
           {"not.b16 %h0, 1", 0xFFFE},
           {"cnot.b32 %r0, 0", 1},
           {"lop3.b32 %r0, 0xF0, 0xCC, 0xAA, 0x6A", 0x6A},
           {"shl.b32 %r0, 1, 32", 0},
           {"shl.b64 %rd0, 1, 32", 0x100000000},
           {"shr.u32 %r0, 0x80000000, 32", 0},
           {"shr.s32 %r0, 0x80000000, 40", 0xFFFFFFFF},
           {"shr.s16 %h0, 0x8000, 3", 0xF000},
           {"shr.u16 %h0, -1, 12", 0xF},
           {"shf.l.wrap.b32 %r0, 0xAABBCCDD, 0x11223344, 40", 0x223344AA},
           {"shf.l.clamp.b32 %r0, 0xAABBCCDD, 0x11223344, 40", 0xAABBCCDD},
           {"shf.r.wrap.b32 %r0, 0xAABBCCDD, 0x11223344, 8", 0x44AABBCC},
           {"bfe.u32 %r0, 0xABCD, 4, 8", 0xBC},
           {"bfe.s32 %r0, 0xABCD, 4, 8", 0xFFFFFFBC},
           {"bfe.s32 %r0, 0x80000000, 28, 8", 0xFFFFFFF8},
           {"bfe.s32 %r0, -1, 4, 0", 0},
           {"bfi.b32 %r0, 0xFF5, 0xAAAA, 4, 4", 0xAA5A},
           {"bfi.b64 %rd0, 0xFF, 0, 60, 8", 0xF000000000000000},
           {"bfind.u32 %r0, 0", 0xFFFFFFFF},
           {"bfind.s32 %r0, -9", 3},
           {"bfind.shiftamt.u64 %r0, 16", 59},
           {"popc.b64 %r0, 0xF00000001", 5},
           {"clz.b32 %r0, 0", 32},
           {"brev.b32 %r0, 6", 0x60000000},
           {"prmt.b32 %r0, 0x33221100, 0xF7665544, 0xF740", 0xFFF74400},
           {"mov.b16 %h1, 0x1122; mov.b16 %h2, -2; mov.b32 %r0, {%h2, %h1}", 0x1122FFFE},
           {"mov.b64 %rd1, 0x1111222233334444; mov.b64 {%h1, %h2, %h0, %h3}, %rd1", 0x2222},
           {"mov.b64 %rd1, 0x1111222233334444; mov.b64 {_, %r0}, %rd1", 0x11112222}});
}

TEST_F(Instructions, FloatArithmeticAndItsRounding) {
    // 0f33800000 is 2^-24, half a unit in the last place of 1.
    check({{"add.rn.f32 %r0, 0f3F800000, 0f33800000", 0x3F800000},
           {"add.rn.f32 %r0, 0f3F800001, 0f33800000", 0x3F800002},
           {"add.rp.f32 %r0, 0f3F800000, 0f33800000", 0x3F800001},
           {"add.rp.f32 %r1, 1.0, 1.0; add.f32 %r0, 0f3F800000, 0f33800000", 0x3F800000},
           {"sub.rm.f32 %r0, -1.0, 0f33800000", 0xBF800001},
           {"div.rn.f32 %r0, 1.0, 3.0", 0x3EAAAAAB},
           {"div.rz.f32 %r0, 1.0, 3.0", 0x3EAAAAAA},
           {"rcp.rn.f64 %rd0, 3.0", 0x3FD5555555555555},
           {"sqrt.rn.f32 %r0, 2.0", 0x3FB504F3},
           {"sqrt.rn.f64 %rd0, 2.0", 0x3FF6A09E667F3BCD},
           // (1 + 2^-12)^2 - 1 keeps its 2^-24 only if it is rounded once.
           {"fma.rn.f32 %r0, 0f3F800800, 0f3F800800, -1.0", 0x3A000400},
           {"mul.rn.f32 %r1, 0f3F800800, 0f3F800800; add.rn.f32 %r0, %r1, -1.0", 0x3A000000},
           {"mul.f32 %r0, 0f00800000, 0.5", 0x00400000},
           {"mul.ftz.f32 %r0, 0f80800000, 0.5", 0x80000000},
           {"mul.ftz.f32 %r0, 0f00400000, 4.0", 0},
           {"add.sat.f32 %r0, 0.75, 0.75", 0x3F800000},
           {"abs.f32 %r0, -2.0", 0x40000000},
           {"neg.f64 %rd0, 0.0", 0x8000000000000000},
           {"copysign.f32 %r0, -1.0, 2.0", 0xC0000000}});
}

TEST_F(Instructions, NanAndSignedZero) {
    check({{"div.rn.f32 %r0, 0.0, 0.0", 0x7FFFFFFF},
           {"add.f32 %r0, 0fFFC00001, 1.0", 0x7FFFFFFF},
           {"sqrt.rn.f32 %r0, -1.0", 0x7FFFFFFF},
           {"min.f32 %r0, 0f7FC00000, 1.0", 0x3F800000},
           {"max.f32 %r0, 1.0, 0f7FC00000", 0x3F800000},
           {"max.f32 %r0, 0f7FC00000, 0fFFC00000", 0x7FFFFFFF},
           {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
           {"max.f32 %r0, 0f80000000, 0f00000000", 0},
           {"add.sat.f32 %r0, 0f7FC00000, 1.0", 0}});
}

TEST_F(Instructions, ComparisonsAndSelections) {
    check({{"setp.lt.s32 %p0, -1, 0", 1},
           {"setp.lo.u32 %p0, -1, 0", 0},
           {"setp.ge.s64 %p0, 0x100000000, 1", 1},
           {"setp.eq.f32 %p0, 0f80000000, 0f00000000", 1},
           {"setp.ne.f32 %p0, 0f7FC00000, 1.0", 0},
           {"setp.neu.f32 %p0, 0f7FC00000, 1.0", 1},
           {"setp.geu.f64 %p0, 1.0, 2.0", 0},
           {"setp.nan.f32 %p0, 1.0, 0f7FC00000", 1},
           {"setp.gt.ftz.f32 %p0, 0f00000001, 0.0", 0},
           {"setp.eq.s32 %p1, 0, 0; setp.lt.and.s32 %p0, 1, 2, !%p1", 0},
           {"setp.eq.s32 %p1, 0, 0; setp.lt.xor.s32 %p1|%p0, 1, 2, %p1", 1},
           {"setp.eq.s32 %p1, 0, 0; not.pred %p2, %p1; or.pred %p0, %p2, %p2", 0},
           {"set.gt.u32.f32 %r0, 2.0, 1.0", 0xFFFFFFFF},
           {"set.gt.f32.s32 %r0, 2, 1", 0x3F800000},
           {"setp.eq.s32 %p1, 0, 1; selp.b64 %rd0, 1, -2, %p1", 0xFFFFFFFFFFFFFFFE},
           {"slct.b32.f32 %r0, 1, 2, 0f80000000", 1},
           {"slct.b32.f32 %r0, 1, 2, 0f7FC00000", 2},
           {"slct.b32.s32 %r0, 1, 2, -1", 2},
           {"testp.finite.f32 %p0, 0f7F800000", 0},
           {"testp.subnormal.f32 %p0, 0f00000001", 1},
           {"testp.notanumber.f64 %p0, 0d7FF8000000000000", 1}});
}

TEST_F(Instructions, IntegerConversions) {
    check({{"mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1", 0xFFFFFF80},
           {"mov.b32 %r1, -1; cvt.u64.u32 %rd0, %r1", 0xFFFFFFFF},
           {"mov.b64 %rd1, 0x180000000; cvt.s64.s32 %rd0, %rd1", 0xFFFFFFFF80000000},
           {"cvt.u16.u32 %h0, 0x12345", 0x2345},
           {"cvt.sat.s8.s32 %r0, -200", 0xFFFFFF80},
           {"cvt.sat.u8.s32 %r0, -200", 0},
           {"cvt.sat.s32.u32 %r0, 0xFFFFFFFF", 0x7FFFFFFF},
           {"cvt.rn.f32.s32 %r0, 16777217", 0x4B800000},
           {"cvt.rp.f32.s32 %r0, 16777217", 0x4B800001},
           {"cvt.rn.f32.u32 %r0, 0xFFFFFFFF", 0x4F800000},
           {"cvt.rz.f32.u64 %r0, 0xFFFFFFFFFFFFFFFF", 0x5F7FFFFF},
           {"cvt.rn.f64.s16 %rd0, -2", 0xC000000000000000},
           {"cvt.rni.s32.f32 %r0, 2.5", 2},
           {"cvt.rni.s32.f32 %r0, 3.5", 4},
           {"cvt.rzi.s32.f32 %r0, -2.75", 0xFFFFFFFE},
           {"cvt.rmi.s32.f32 %r0, -2.25", 0xFFFFFFFD},
           {"cvt.rpi.u32.f64 %r0, 2.25", 3},
           {"cvt.rzi.s32.f32 %r0, 0f4F000000", 0x7FFFFFFF},
           {"cvt.rzi.s32.f32 %r0, 0fFF800000", 0x80000000},
           {"cvt.rzi.u16.f32 %h0, -3.0", 0},
           {"cvt.rzi.u64.f32 %rd0, 0f5F000000", 0x8000000000000000},
           {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
           {"cvt.rzi.s64.f32 %rd0, 0f7FC00000", 0x8000000000000000}});
}

TEST_F(Instructions, FloatConversions) {
    check({{"cvt.rn.f16.f32 %h0, 0f3F801000", 0x3C00}, // ties go to even
           {"cvt.rn.f16.f32 %h0, 0f3F803000", 0x3C02},
           {"cvt.rn.f16.f32 %h0, 0f3F801001", 0x3C01},
           {"cvt.rn.f16.f64 %h0, 0d3FF0020000000001", 0x3C01}, // rounding through f32 would give 0x3C00
           {"cvt.rn.f16.f32 %h0, 65519.0", 0x7BFF},
           {"cvt.rn.f16.f32 %h0, 65520.0", 0x7C00},
           {"cvt.rz.f16.f32 %h0, 100000.0", 0x7BFF},
           {"cvt.rm.f16.f32 %h0, -65505.0", 0xFC00},
           {"cvt.rn.f16.f32 %h0, 0f33000000", 0}, // half the least subnormal
           {"cvt.rn.f16.f32 %h0, 0fB3000001", 0x8001},
           {"cvt.rn.f16.f32 %h0, 0f387FE000", 0x0400}, // up to the least normal
           {"cvt.rn.f16.f32 %h0, 0fFFC00000", 0x7FFF},
           {"cvt.rn.bf16.f32 %h0, 0f3F818000", 0x3F82},
           {"mov.b16 %h1, 0x0001; cvt.f32.f16 %r0, %h1", 0x33800000},
           {"mov.b16 %h1, 0xFBFF; cvt.f32.f16 %r0, %h1", 0xC77FE000},
           {"mov.b16 %h1, 0xFC00; cvt.f32.f16 %r0, %h1", 0xFF800000},
           {"mov.b16 %h1, 0xFE01; cvt.f32.f16 %r0, %h1", 0x7FFFFFFF},
           {"cvt.f64.f32 %rd0, 0f00000001", 0x36A0000000000000},
           {"cvt.rn.f32.f64 %r0, 0d3FD5555555555555", 0x3EAAAAAB},
           {"cvt.rm.f32.f64 %r0, 0d3FD5555555555555", 0x3EAAAAAA},
           {"cvt.rni.f32.f32 %r0, -0.5", 0x80000000},
           {"cvt.rmi.f32.f32 %r0, 1.5", 0x3F800000},
           {"cvt.sat.f32.f32 %r0, -1.5", 0}});
}

TEST_F(Instructions, LoadsStoresAndAtomics) {
    check(
        {{"st.global.u8 [%out+1], 0xFE; ld.global.nc.s8 %rd0, [%out+1]", 0xFFFFFFFFFFFFFFFE},
         {"st.v4.u16 [%out], {1, 2, 3, 4}; ld.volatile.u64 %rd0, [%out]", 0x0004000300020001},
         {"st.u32 [%out], 0x11223344; ld.v2.u16 {%h1, %h2}, [%out]; cvt.u32.u16 %r0, %h2", 0x1122},
         {".local .align 4 .b8 a[8]; st.local.u32 [a+4], 9; mov.u64 %rd1, a; cvta.local.u64 %rd1, %rd1;"
          "ld.u32 %r0, [%rd1+4]",
          9},
         {".shared .u32 s; cvta.shared.u64 %rd1, s; st.u32 [%rd1], 8; cvta.to.shared.u64 %rd1, %rd1;"
          "ld.shared.u32 %r0, [%rd1]",
          8},
         {"st.u32 [%out], 5; atom.global.add.u32 %r0, [%out], 2", 5},
         {"st.u32 [%out], 5; red.global.or.b32 [%out], 2; ld.u32 %r0, [%out]", 7},
         {"red.min.s32 [%out], -3; ld.u32 %r0, [%out]", 0xFFFFFFFD},
         {"red.max.u64 [%out], 0x8000000000000000; ld.u64 %rd0, [%out]", 0x8000000000000000},
         {"red.add.f32 [%out], 0f00400000; red.add.f32 [%out], 0f00800000; ld.u32 %r0, [%out]", 0x00800000},
         {"red.add.f64 [%out], 1.5; red.add.f64 [%out], 0.5; ld.u64 %rd0, [%out]", 0x4000000000000000},
         {"atom.cas.b32 %r1, [%out], 0, 6; atom.cas.b32 %r1, [%out], 0, 7; atom.exch.b32 %r0, [%out], 1", 6},
         {"st.u32 [%out], 3; atom.inc.u32 %r1, [%out], 3; atom.dec.u32 %r1, [%out], 9; ld.u32 %r0, [%out]",
          9}});
}

} // namespace
} // namespace bitlathe::ptx
