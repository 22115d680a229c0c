- {MinimumRequiredVersion: 4.35.0}
- sample
- gfx1100
- [Device 0000]
- ComputeDataType: 0
  DataType: 4
  DestDataType: 4
  HighPrecisionAccumulate: true
  IndexAssignmentsA: [3, 0, 2]
  IndexAssignmentsB: [3, 1, 2]
  StridedBatched: false
  ZeroPadA: []
- - DepthU: 16
    MacroTile0: 32
    MacroTile1: 16
    MatrixInstruction: []
    SolutionIndex: 7
    ThreadTile: [4, 2]
    WorkGroup: [8, 8, 1]
  - DepthU: 32
    GlobalSplitU: 4
    MIWaveGroup: [2, 2]
    MIWaveTile: [2, 1]
    MacroTile0: 64
    MacroTile1: 32
    MatrixInstruction: [16, 16, 16, 1]
    SolutionIndex: 3
    ThreadTile: [2, 16]
    WorkGroup: [32, 4, 1]
- [2, 3, 0, 1]
- - - [10, 20, 1, 30]
    - [3, 1.5]
  - - [40, 50, 2, 60, 40, 40, 60, 60]
    - [7, 2]
- null
