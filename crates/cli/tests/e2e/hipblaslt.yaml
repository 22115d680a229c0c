# A logic file in the form of hipBLASLt's, with only the fields that are read.
- {MinimumRequiredVersion: 4.33.0}
- gfx1152
- gfx1152
- [Device 0000]
- OperationType: GEMM
  ActivationType: hipblaslt_all
  UseBias: 1
  DataType: 4
  DestDataType: 4
  HighPrecisionAccumulate: true
  IndexAssignmentsA: [3, 0, 2]
  IndexAssignmentsB: [3, 1, 2]
- - MacroTile0: 32
    MacroTile1: 32
    DepthU: 32
    MatrixInstruction: [16, 16, 16, 1]
    MIWaveGroup: [2, 2]
    MIWaveTile: [1, 1]
    ThreadTile: [1, 1]
    WorkGroup: [32, 4, 1]
    GlobalSplitU: -1
- [2, 3, 0, 1]
- - - [128, 128, 1, 128]
    - [0, 0.0]
- null
- null
- DeviceEfficiency
- GridBased
