"""Finds the outliers of a 10 by 10 grid of points, two of them moved away, and judges new ones."""

import numpy as np

import farout

points = np.array([(x, y) for x in range(10) for y in range(10)], float)
points[42, 0] = 30
points[77, 1] = -5

found = farout.detect(points, k=1, n=2)
for row, score in zip(found.rows, found.scores, strict=True):
    print(f"row {row} is {score:g} from its nearest neighbour")

detector = farout.KNN(n_neighbors=1, contamination=0.02).fit(points)
for point in [(4.5, 4.5), (15, 15)]:
    print(point, "is an outlier" if detector.predict([point])[0] else "is ordinary")
