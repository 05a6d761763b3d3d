%%MatrixMarket matrix coordinate real general
2 8 8
1 1 1
1 2 2
1 3 2
1 4 1
2 5 1
2 6 1
2 7 1
2 8 1
