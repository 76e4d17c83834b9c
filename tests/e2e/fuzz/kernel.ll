; ModuleID = 'kernel.hip'
source_filename = "kernel.hip"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

%struct.Pair = type { ptr, i24 }

$_Z5twiceIfET_S0_ = comdat any

@counter = protected addrspace(1) externally_initialized global i32 3, align 4, !dbg !0
@_ZZ6kernelPi4PairE4tile = internal addrspace(3) global [64 x float] undef, align 16, !dbg !5
@.str = private unnamed_addr addrspace(4) constant [4 x i8] c"%f\0A\00", align 1, !dbg !24
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @counter to ptr)], section "llvm.metadata"

; Function Attrs: convergent mustprogress noinline norecurse nounwind optnone
define protected amdgpu_kernel void @_Z6kernelPi4Pair(ptr addrspace(1) noundef %0, ptr addrspace(4) byref(%struct.Pair) align 8 %1) #0 !dbg !7 {
  %3 = alloca ptr, align 8, addrspace(5)
  %4 = alloca %struct.Pair, align 8, addrspace(5)
  %5 = alloca ptr, align 8, addrspace(5)
  %6 = alloca i32, align 4, addrspace(5)
  %7 = alloca i32, align 4, addrspace(5)
  %8 = alloca i32, align 4, addrspace(5)
  %9 = addrspacecast ptr addrspace(5) %3 to ptr
  %10 = addrspacecast ptr addrspace(5) %4 to ptr
  %11 = addrspacecast ptr addrspace(5) %5 to ptr
  %12 = addrspacecast ptr addrspace(5) %6 to ptr
  %13 = addrspacecast ptr addrspace(5) %7 to ptr
  %14 = addrspacecast ptr addrspace(5) %8 to ptr
  %15 = addrspacecast ptr addrspace(1) %0 to ptr
  store ptr %15, ptr %9, align 8
  %16 = load ptr, ptr %9, align 8
  call void @llvm.memcpy.p0.p4.i64(ptr align 8 %10, ptr addrspace(4) align 8 %1, i64 16, i1 false)
  store ptr %16, ptr %11, align 8
  call void @llvm.dbg.declare(metadata ptr addrspace(5) %5, metadata !37, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.declare(metadata ptr %10, metadata !39, metadata !DIExpression()), !dbg !40
  call void @llvm.dbg.declare(metadata ptr addrspace(5) %6, metadata !41, metadata !DIExpression()), !dbg !42
  %17 = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !43, !range !44
  store i32 %17, ptr %12, align 4, !dbg !42
  %18 = getelementptr inbounds %struct.Pair, ptr %10, i32 0, i32 0, !dbg !45
  %19 = load ptr, ptr %18, align 8, !dbg !45
  %20 = load i32, ptr %12, align 4, !dbg !46
  %21 = zext i32 %20 to i64, !dbg !47
  %22 = getelementptr inbounds float, ptr %19, i64 %21, !dbg !47
  %23 = load float, ptr %22, align 4, !dbg !47
  %24 = call contract float @__ocml_sin_f32(float noundef %23) #8, !dbg !48
  %25 = load i32, ptr %12, align 4, !dbg !49
  %26 = zext i32 %25 to i64, !dbg !50
  %27 = getelementptr inbounds [64 x float], ptr addrspacecast (ptr addrspace(3) @_ZZ6kernelPi4PairE4tile to ptr), i64 0, i64 %26, !dbg !50
  store float %24, ptr %27, align 4, !dbg !51
  call void @llvm.amdgcn.s.barrier(), !dbg !52
  %28 = getelementptr inbounds %struct.Pair, ptr %10, i32 0, i32 1, !dbg !53
  %29 = load i32, ptr %28, align 8, !dbg !53
  %30 = lshr i32 %29, 7, !dbg !53
  %31 = and i32 %30, 131071, !dbg !53
  switch i32 %31, label %36 [
    i32 1, label %32
  ], !dbg !54

32:                                               ; preds = %2
  %33 = load float, ptr addrspacecast (ptr addrspace(3) @_ZZ6kernelPi4PairE4tile to ptr), align 16, !dbg !55
  %34 = fpext float %33 to double, !dbg !55
  %35 = call i32 (ptr, ...) @printf(ptr noundef addrspacecast (ptr addrspace(4) @.str to ptr), double noundef %34) #9, !dbg !57
  br label %54, !dbg !58

36:                                               ; preds = %2
  %37 = load i32, ptr %12, align 4, !dbg !59
  %38 = icmp ugt i32 %37, 2, !dbg !60
  br i1 %38, label %39, label %46, !dbg !61

39:                                               ; preds = %36
  %40 = load float, ptr getelementptr inbounds ([64 x float], ptr addrspacecast (ptr addrspace(3) @_ZZ6kernelPi4PairE4tile to ptr), i64 0, i64 1), align 4, !dbg !62
  %41 = call contract noundef float @_Z5twiceIfET_S0_(float noundef %40) #8, !dbg !63
  %42 = fcmp contract une float %41, 0.000000e+00, !dbg !63
  br i1 %42, label %43, label %46, !dbg !59

43:                                               ; preds = %39
  %44 = load i32, ptr %12, align 4, !dbg !64
  %45 = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %44, i32 0, i32 33), !dbg !65
  br label %47, !dbg !59

46:                                               ; preds = %39, %36
  br label %47, !dbg !59

47:                                               ; preds = %46, %43
  %48 = phi i64 [ %45, %43 ], [ 0, %46 ], !dbg !59
  %49 = trunc i64 %48 to i32, !dbg !59
  %50 = load ptr, ptr %11, align 8, !dbg !66
  %51 = load i32, ptr %12, align 4, !dbg !67
  %52 = zext i32 %51 to i64, !dbg !66
  %53 = getelementptr inbounds i32, ptr %50, i64 %52, !dbg !66
  store i32 %49, ptr %53, align 4, !dbg !68
  br label %54, !dbg !69

54:                                               ; preds = %47, %32
  store i32 1, ptr %13, align 4, !dbg !70
  %55 = load i32, ptr %13, align 4, !dbg !70
  %56 = atomicrmw add ptr addrspacecast (ptr addrspace(1) @counter to ptr), i32 %55 monotonic, align 4, !dbg !70
  store i32 %56, ptr %14, align 4, !dbg !70
  %57 = load i32, ptr %14, align 4, !dbg !70
  ret void, !dbg !71
}

; Function Attrs: argmemonly nocallback nofree nounwind willreturn
declare void @llvm.memcpy.p0.p4.i64(ptr noalias nocapture writeonly, ptr addrspace(4) noalias nocapture readonly, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.declare(metadata, metadata, metadata) #2

; Function Attrs: nounwind readnone speculatable willreturn
declare i32 @llvm.amdgcn.workitem.id.x() #3

; Function Attrs: convergent nounwind
declare hidden float @__ocml_sin_f32(float noundef) #4

; Function Attrs: convergent nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #5

; Function Attrs: convergent nounwind
declare hidden i32 @printf(ptr noundef, ...) #4

; Function Attrs: convergent mustprogress noinline nounwind optnone
define linkonce_odr hidden noundef float @_Z5twiceIfET_S0_(float noundef %0) #6 comdat !dbg !72 {
  %2 = alloca float, align 4, addrspace(5)
  %3 = alloca float, align 4, addrspace(5)
  %4 = addrspacecast ptr addrspace(5) %2 to ptr
  %5 = addrspacecast ptr addrspace(5) %3 to ptr
  store float %0, ptr %5, align 4
  call void @llvm.dbg.declare(metadata ptr addrspace(5) %3, metadata !77, metadata !DIExpression()), !dbg !78
  %6 = load float, ptr %5, align 4, !dbg !79
  %7 = load float, ptr %5, align 4, !dbg !80
  %8 = fadd contract float %6, %7, !dbg !81
  ret float %8, !dbg !82
}

; Function Attrs: convergent nounwind readnone willreturn
declare i64 @llvm.amdgcn.icmp.i64.i32(i32, i32, i32 immarg) #7

attributes #0 = { convergent mustprogress noinline norecurse nounwind optnone "amdgpu-flat-work-group-size"="1,1024" "frame-pointer"="all" "min-legal-vector-width"="0" "no-builtin-printf" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx906" "target-features"="+16-bit-insts,+ci-insts,+dl-insts,+dot1-insts,+dot2-insts,+dot7-insts,+dpp,+flat-address-space,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst" "uniform-work-group-size"="true" }
attributes #1 = { argmemonly nocallback nofree nounwind willreturn }
attributes #2 = { nocallback nofree nosync nounwind readnone speculatable willreturn }
attributes #3 = { nounwind readnone speculatable willreturn }
attributes #4 = { convergent nounwind "frame-pointer"="all" "no-builtin-printf" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx906" "target-features"="+16-bit-insts,+ci-insts,+dl-insts,+dot1-insts,+dot2-insts,+dot7-insts,+dpp,+flat-address-space,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst" }
attributes #5 = { convergent nounwind willreturn }
attributes #6 = { convergent mustprogress noinline nounwind optnone "frame-pointer"="all" "min-legal-vector-width"="0" "no-builtin-printf" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx906" "target-features"="+16-bit-insts,+ci-insts,+dl-insts,+dot1-insts,+dot2-insts,+dot7-insts,+dpp,+flat-address-space,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst" }
attributes #7 = { convergent nounwind readnone willreturn }
attributes #8 = { convergent nounwind "no-builtin-printf" }
attributes #9 = { convergent nobuiltin nounwind "no-builtin-printf" }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!31, !32, !33, !34, !35}
!llvm.ident = !{!36}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "counter", scope: !2, file: !3, line: 5, type: !11, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_11, file: !3, producer: "Debian clang version 15.0.6", isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "kernel.hip", directory: ".", checksumkind: CSK_MD5, checksum: "8952c992c3e65c1829083ce177f4776d")
!4 = !{!0, !5, !24}
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression(DW_OP_constu, 2, DW_OP_swap, DW_OP_xderef))
!6 = distinct !DIGlobalVariable(name: "tile", scope: !7, file: !3, line: 8, type: !21, isLocal: true, isDefinition: true)
!7 = distinct !DISubprogram(name: "kernel", linkageName: "_Z6kernelPi4Pair", scope: !3, file: !3, line: 7, type: !8, scopeLine: 7, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !2, retainedNodes: !20)
!8 = !DISubroutineType(types: !9)
!9 = !{null, !10, !12}
!10 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !11, size: 64)
!11 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!12 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Pair", file: !3, line: 4, size: 128, flags: DIFlagTypePassByValue, elements: !13, identifier: "_ZTS4Pair")
!13 = !{!14, !17, !19}
!14 = !DIDerivedType(tag: DW_TAG_member, name: "data", scope: !12, file: !3, line: 4, baseType: !15, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !16, size: 64)
!16 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!17 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !12, file: !3, line: 4, baseType: !18, size: 7, offset: 64, flags: DIFlagBitField, extraData: i64 64)
!18 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
!19 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !12, file: !3, line: 4, baseType: !18, size: 17, offset: 71, flags: DIFlagBitField, extraData: i64 64)
!20 = !{}
!21 = !DICompositeType(tag: DW_TAG_array_type, baseType: !16, size: 2048, elements: !22)
!22 = !{!23}
!23 = !DISubrange(count: 64)
!24 = !DIGlobalVariableExpression(var: !25, expr: !DIExpression())
!25 = distinct !DIGlobalVariable(scope: null, file: !3, line: 13, type: !26, isLocal: true, isDefinition: true)
!26 = !DICompositeType(tag: DW_TAG_array_type, baseType: !27, size: 32, elements: !29)
!27 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !28)
!28 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!29 = !{!30}
!30 = !DISubrange(count: 4)
!31 = !{i32 7, !"Dwarf Version", i32 5}
!32 = !{i32 2, !"Debug Info Version", i32 3}
!33 = !{i32 1, !"wchar_size", i32 4}
!34 = !{i32 7, !"PIC Level", i32 1}
!35 = !{i32 7, !"frame-pointer", i32 2}
!36 = !{!"Debian clang version 15.0.6"}
!37 = !DILocalVariable(name: "out", arg: 1, scope: !7, file: !3, line: 7, type: !10)
!38 = !DILocation(line: 7, column: 42, scope: !7)
!39 = !DILocalVariable(name: "pair", arg: 2, scope: !7, file: !3, line: 7, type: !12)
!40 = !DILocation(line: 7, column: 52, scope: !7)
!41 = !DILocalVariable(name: "lane", scope: !7, file: !3, line: 9, type: !18)
!42 = !DILocation(line: 9, column: 14, scope: !7)
!43 = !DILocation(line: 9, column: 21, scope: !7)
!44 = !{i32 0, i32 1024}
!45 = !DILocation(line: 10, column: 38, scope: !7)
!46 = !DILocation(line: 10, column: 43, scope: !7)
!47 = !DILocation(line: 10, column: 33, scope: !7)
!48 = !DILocation(line: 10, column: 18, scope: !7)
!49 = !DILocation(line: 10, column: 10, scope: !7)
!50 = !DILocation(line: 10, column: 5, scope: !7)
!51 = !DILocation(line: 10, column: 16, scope: !7)
!52 = !DILocation(line: 11, column: 5, scope: !7)
!53 = !DILocation(line: 12, column: 18, scope: !7)
!54 = !DILocation(line: 12, column: 5, scope: !7)
!55 = !DILocation(line: 13, column: 28, scope: !56)
!56 = distinct !DILexicalBlock(scope: !7, file: !3, line: 12, column: 24)
!57 = !DILocation(line: 13, column: 13, scope: !56)
!58 = !DILocation(line: 13, column: 38, scope: !56)
!59 = !DILocation(line: 14, column: 26, scope: !56)
!60 = !DILocation(line: 14, column: 31, scope: !56)
!61 = !DILocation(line: 14, column: 35, scope: !56)
!62 = !DILocation(line: 14, column: 44, scope: !56)
!63 = !DILocation(line: 14, column: 38, scope: !56)
!64 = !DILocation(line: 14, column: 78, scope: !56)
!65 = !DILocation(line: 14, column: 55, scope: !56)
!66 = !DILocation(line: 14, column: 14, scope: !56)
!67 = !DILocation(line: 14, column: 18, scope: !56)
!68 = !DILocation(line: 14, column: 24, scope: !56)
!69 = !DILocation(line: 15, column: 5, scope: !56)
!70 = !DILocation(line: 16, column: 5, scope: !7)
!71 = !DILocation(line: 17, column: 1, scope: !7)
!72 = distinct !DISubprogram(name: "twice<float>", linkageName: "_Z5twiceIfET_S0_", scope: !3, file: !3, line: 6, type: !73, scopeLine: 6, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !2, templateParams: !75, retainedNodes: !20)
!73 = !DISubroutineType(types: !74)
!74 = !{!16, !16}
!75 = !{!76}
!76 = !DITemplateTypeParameter(name: "T", type: !16)
!77 = !DILocalVariable(name: "x", arg: 1, scope: !72, file: !3, line: 6, type: !16)
!78 = !DILocation(line: 6, column: 41, scope: !72)
!79 = !DILocation(line: 6, column: 53, scope: !72)
!80 = !DILocation(line: 6, column: 57, scope: !72)
!81 = !DILocation(line: 6, column: 55, scope: !72)
!82 = !DILocation(line: 6, column: 46, scope: !72)
